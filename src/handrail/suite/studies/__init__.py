"""Designs: each turns a suite's prompts into more prompts, and says what to compare among them."""
