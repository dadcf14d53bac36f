"""A small online bookshop. All amounts are in cents."""
