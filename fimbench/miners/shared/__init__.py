"""Data structures that several families of miners use. A family never imports another family."""
