"""handrail checks what an AI agent does against what it says and what it is allowed to do."""
