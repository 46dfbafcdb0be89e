"""The pages of workflows: building one, starting one, and watching it run."""
