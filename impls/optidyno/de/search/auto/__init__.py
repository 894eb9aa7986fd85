"""What `auto` has beside epochs and local searches, and how it chooses among them."""
