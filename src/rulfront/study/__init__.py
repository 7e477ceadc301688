"""Plan runs, execute them on Dask, resume them."""
