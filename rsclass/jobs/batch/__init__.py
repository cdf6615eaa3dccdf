"""``rsclass batch``: one model applied to many scenes."""
