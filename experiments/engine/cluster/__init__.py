"""Running on Dask distributed. One coordinator owns the store and the budget; workers compute."""
