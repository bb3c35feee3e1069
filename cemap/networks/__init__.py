"""The network being explained. Needs only torch and NumPy. Internal."""
