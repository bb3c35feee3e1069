"""Studies: their stages on Ray Data and Ray Tune, tracking and reports. Internal."""
