"""Getting an LLM's answers: prompts, the endpoint, reading replies, and keeping what was paid for."""
