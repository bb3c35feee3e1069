"""The stages that every domain shares."""
