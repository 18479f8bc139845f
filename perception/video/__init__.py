"""Video files, read through PyAV."""
