"""Knowledge bases: their documents, finding passages, and answering from them."""
