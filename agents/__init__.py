"""Who plays: a spec becomes a policy, with a persona and a chat model where it needs them."""
