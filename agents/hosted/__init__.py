"""Models behind an API or a server, and any LangChain chat model."""
