"""The data, document and knowledge skills that every instance has."""
