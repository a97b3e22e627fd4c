"""The main module of `ConversionWorker`'s process. It answers each pickled request with a result or an error."""

import pickle
import sys

from askwell.engine.importer.child_process import limit_memory
from askwell.engine.importer.documents.parsing import parse_document
from askwell.engine.importer.results import UnreadableFileError


def main() -> None:
    limit_memory()
    requests, responses = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr  # a library's output must not corrupt a response
    while True:
        try:
            response: object = parse_document(*pickle.load(requests))
        except EOFError:  # the parent process exited
            return
        except UnreadableFileError as error:
            response = error
        pickle.dump(response, responses)
        responses.flush()


if __name__ == "__main__":
    main()
