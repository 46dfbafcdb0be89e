"""Questions put to people about one exact thing. Knows nothing about skills."""
