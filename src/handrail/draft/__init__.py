"""Write suites and policies for a person to review: from tools, from traces, from a finding."""
