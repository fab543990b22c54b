"""Tables, threat files and model files."""
