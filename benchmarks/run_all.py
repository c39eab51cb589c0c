"""Every speed ratio, in one run. Keep the machine otherwise idle."""

import runner

if __name__ == "__main__":
    for benchmark in (runner,):
        benchmark.main()
