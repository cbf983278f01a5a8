import argparse
from pathlib import Path

from tests import standin_hub
from tests.standin_hub import Hub


def main() -> None:
    parser = argparse.ArgumentParser(description=standin_hub.__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repo", default="lab/rollouts")
    parser.add_argument("--port", type=int, default=0)
    args = parser.parse_args()
    if not args.folder.is_dir():
        parser.error(f"{args.folder} is not a folder")
    with Hub(args.folder, args.repo, args.port) as hub:
        print(hub.url, flush=True)
        hub.serve_forever()


if __name__ == "__main__":
    main()
