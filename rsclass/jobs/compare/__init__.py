"""``rsclass compare``: the reduction methods side by side."""
