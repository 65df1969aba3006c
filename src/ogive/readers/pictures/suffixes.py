"""The endings by which pictures are known, apart from the libraries that decode them."""

ARCHIVE_SUFFIXES = frozenset({".h5", ".hdf", ".hdf5", ".npz"})
PICTURE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff"}
    | {".avif", ".heic", ".heif", ".jp2", ".pbm", ".pgm", ".ppm", ".tga"}
    # Pillow cannot decode these, and they are named so that they are listed and not passed over.
    | {".jxl", ".svg", ".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".raf", ".rw2", ".dcm"}
)
