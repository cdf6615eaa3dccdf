"""Decoding a file only once: JPEG 2000, compressed TIFFs, and TIFFs in compressed archives."""
