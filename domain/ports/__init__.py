"""Every protocol that the services need from the outside, and the values that cross them."""
