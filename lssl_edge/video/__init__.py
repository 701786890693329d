"""Sources, detectors, the tracker and drawing."""
