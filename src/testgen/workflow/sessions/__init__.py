"""`.workflow/` on disk. Other tools write there too, so reading is tolerant and writing keeps their keys."""
