"""The pages on which authors write, try, publish and roll out skills."""
