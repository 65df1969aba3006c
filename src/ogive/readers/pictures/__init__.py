"""Pictures in folders, in HDF5 or .npz archives and in memory, to square arrays of bytes."""
