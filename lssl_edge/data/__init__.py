"""Folders, manifests, feature tables, pair lists and MOT files to labelled samples."""
