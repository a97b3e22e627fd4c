import numpy as np

from askwell.engine.seq2seq.training.network import Batch
from askwell.engine.seq2seq.training.packing import Packing


def build_batch(questions, answers, dimension=None):
    """Pair each question with the answer of the same index, without dropout and with the full softmax."""
    word_packing = Packing.from_lengths(np.array([len(question) for question in questions]))
    token_packing = Packing.from_lengths(answers.lengths)
    rows = zip(word_packing.sequences, word_packing.positions, strict=True)
    words = np.array([questions[sequence][position] for sequence, position in rows])
    token_count, vocabulary_size = answers.lengths.sum(), len(answers.vocabulary)
    return Batch(
        word_packing,
        words,
        np.ones((len(questions), dimension or words.shape[1]), np.float32),
        token_packing,
        answers.tokens.astype(int),
        np.full(token_count, 1 / token_count, np.float32),
        np.arange(vocabulary_size),
        np.zeros(vocabulary_size, np.float32),
    )
