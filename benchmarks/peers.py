"""The subprocess in which `speed.py` times a peer library. It runs in a separate environment, without Askwell.

The protocol is JSON Lines. The reply to the first request, {"peer", "faq", "directory"}, is the build time in seconds.
Each later request is a list of questions, and its reply is their latencies in seconds.
"""

import json
import logging
import re
import sys
import time


def build_chatterbot(faq, directory):
    from chatterbot import ChatBot
    from chatterbot.trainers import ListTrainer

    logging.disable(logging.WARNING)
    # In read-only mode it does not learn from each question, and is many times faster.
    bot = ChatBot("peer", database_uri=f"sqlite:///{directory}/chatterbot.db", read_only=True)
    trainer = ListTrainer(bot, show_training_progress=False)
    for pair in faq:
        trainer.train(pair)
    return bot.get_response


def build_rank_bm25(faq, directory):
    from rank_bm25 import BM25Okapi

    def tokenize_text(text):
        return re.findall(r"\w+", text.lower())

    okapi = BM25Okapi([tokenize_text(question) for question, _ in faq])
    return lambda question: okapi.get_top_n(tokenize_text(question), faq, n=10)


def build_bm25s(faq, directory):
    import bm25s
    import Stemmer

    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    retriever = bm25s.BM25()
    retriever.index(bm25s.tokenize([question for question, _ in faq], **options), show_progress=False)
    return lambda text: retriever.retrieve(bm25s.tokenize(text, return_ids=False, **options), k=10, show_progress=False)


def measure_latencies(ask, questions):
    latencies = []
    for question in questions:
        started_at = time.perf_counter()
        ask(question)
        latencies.append(time.perf_counter() - started_at)
    return latencies


if __name__ == "__main__":
    job = json.loads(input())
    started_at = time.perf_counter()
    builders = {"ChatterBot": build_chatterbot, "rank-bm25": build_rank_bm25, "bm25s": build_bm25s}
    ask = builders[job["peer"]](job["faq"], job["directory"])
    print(time.perf_counter() - started_at, flush=True)
    for line in sys.stdin:
        print(json.dumps(measure_latencies(ask, json.loads(line))), flush=True)
