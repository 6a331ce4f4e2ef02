"""What the headings that people and programs commonly use say about a column."""

import re

_SEPARATORS = re.compile(r"[\W_]+|(?<=[a-z])(?=I[Dd]$)")
CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_IDENTIFIER = re.compile(
    r"(.* )?(id|idx|identifier|barcode)|index( level \d+)?|unnamed 0( \d)?|name|rownames|.* ids"
    r"|(sample|patient|subject|case|specimen|animal|mouse|donor|participant|row|record|obs"
    r"|observation|instance|run(?!s)|injection)s? ?(id|no|nr|num|number|name|code|index|order)?"
)
_COUNTER = re.compile(r"|x|v1|n|no|nr|num|number|order|code|key|1")
_FEATURE_NAMES = re.compile(
    r"(gene|feature|probe|probeset|otu|asv|protein|metabolite|compound|peak|transcript|variable"
    r"|entrez|entrez ?gene|wavelength|wavenumber|ppm)s? ?(id|name|symbol|no)?|id ref"
)
_FEATURE_FACTS = re.compile(
    r"(row |average |gene |transcript |effective |eff ?)?(chr|chrom|chromosome|start|end|stop"
    r"|strand|length|width|position|pos|m ?z|rt|rt min|mass|retention time|retention index)"
    r"|(mz|rt)(med|min|max)|npeaks|mw|molecular weight|description|symbol|taxonomy|gc|kegg"
    r"|pubchem|hmdb|gweight|gorder|basemean|aveexpr|log2? ?(fc|fold ?change)|(adj )?[pq] ?val(ue)?"
    r"|padj|fdr"
)
_SCALE = re.compile(
    r"(.* )?(wave ?(length|number)s?|(raman|chemical) ?shifts?)( \D.*)?|ppm|m z|retention time"
    r"|(plate |max )?([lu]?lo[dq]s?|limits? of (detection|quanti\w+)|detection limits?)( \D.*)?"
)
# Words that mark a column as annotation or a statistic, wherever they stand in its heading.
_TELLING = re.compile(
    r"ids?|accession|entrez|gi|refseq|ensembl|uniprot|unigene|taxid|pubmed|cas|index|rank|score"
    r"|mass|weight|mw|kda|mz|rt|ppm|retention|charge|length|coverage|peptides|psms|spectra|position"
    r"|start|end|chromosome|wavelength|wavenumber|lo[dq]|mean|avg|average|median|sd|std(ev)?|sem?"
    r"|cv|rsd|var(iance)?|min|max|total|sum|fold|(log2?)?fc|ratio|[pq]val(ue)?|padj|fdr|value"
    r"|probability|confidence|prevalence|frequency|missing|num(ber)?|description"
)
_ROW_INDEX = re.compile(
    r"|X(\.\d)?|\.\.\.\d|Unnamed: \d(\.\d)?|index|level_0|__index_level_0__|column 1"
)
_SAMPLE_NAMES = re.compile(r"(sample|specimen)s? ?(id|no|nr|num|number|name|code)?")


def is_identifier(name: str) -> bool:
    """Whether a column of this name identifies its rows."""
    return name == "#" or bool(_IDENTIFIER.fullmatch(words_of(name)))


def is_counter(name: str) -> bool:
    """Whether programs give this name to a first column of row numbers."""
    return bool(_COUNTER.fullmatch(words_of(name)))


def is_row_index(name: str) -> bool:
    """Whether pandas and R leave their row numbers behind under this name, or lack of one."""
    return bool(_ROW_INDEX.fullmatch(name))


def names_samples(name: str) -> bool:
    return bool(_SAMPLE_NAMES.fullmatch(words_of(name)))


def is_feature_word(name: str) -> bool:
    return bool(_FEATURE_NAMES.fullmatch(words_of(name)))


def names_features(name: str) -> bool:
    return is_identifier(name) or is_feature_word(name)


def describes_features(name: str) -> bool:
    """Whether a column of this name, beside samples in columns, is about the features."""
    return bool(_FEATURE_FACTS.fullmatch(words_of(name))) or is_feature_word(name) or is_scale(name)


def is_scale(name: str) -> bool:
    """Whether a row or column of this name holds each feature's wavelength, or a limit."""
    return bool(_SCALE.fullmatch(words_of(name)))


def telling_words(name: str) -> frozenset[str]:
    """The words of a heading that speak of annotation or a statistic, and not of a sample."""
    return frozenset(filter(_TELLING.fullmatch, words_of(CAMEL_HUMP.sub(" ", name)).split()))


def words_of(name: str) -> str:
    """A name in lower case, with spaces for its punctuation."""
    return _SEPARATORS.sub(" ", name).strip().lower()
