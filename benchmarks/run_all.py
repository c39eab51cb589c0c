"""Every speed ratio, in one run. Keep the machine otherwise idle."""

import audit
import runner

if __name__ == "__main__":
    for benchmark in (runner, audit):  # audit last: its memory would count in later children
        benchmark.main()
