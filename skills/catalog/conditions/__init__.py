"""A policy's conditions as people build and read them: fields, comparisons and sentences."""
