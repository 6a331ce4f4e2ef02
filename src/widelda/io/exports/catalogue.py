"""The known exports. To add one, describe it here and give it a case in tests/io/test_exports.py.

The first entry that fits a table is used.
"""

from widelda.io.exports.export import Export, LabelFile

_OLINK_CONTROLS = r"(inc|det|ext|amp)\w* (ctrl|control).*"

EXPORTS = (
    # proteinGroups.txt, peptides.txt and the tables of modified sites
    Export(
        "MaxQuant",
        signs=("Majority protein IDs|Protein IDs|Leading razor protein|Leading proteins",
               "Peptide counts all |Only identified by site|Reverse|Potential contaminant"
               "|Razor unique peptides|Fasta headers|Missed cleavages|LFQ intensity .+"),
        names=("Protein IDs", "Majority protein IDs", "Sequence", "Proteins"),
        values=(
            "LFQ intensity (.+)",
            r"Reporter intensity corrected (\d+\D.*)",  # named by experiment, if there are any
            r"Reporter intensity corrected (\d+)",
            r"Reporter intensity (\d+\D.*)",
            r"Reporter intensity (\d+)",
            "Ratio H L normalized (.+)",
            "Intensity (.+)",
            "iBAQ (.+)",
        ),
        counts=("MS MS count (.+)",),
        not_values=r"iBAQ peptides|.*___\d|(Intensity|iBAQ) [LMH]",
        describes="Gene names|Protein names|Majority protein IDs|Proteins|Fasta headers|Position",
        excluded=(
            ("Reverse|Decoy", r"\+"),
            ("(Potential )?contaminant", r"\+"),
            ("Only identified by site", r"\+"),
        ),
        not_detected="zero",
    ),
    # combined_protein.tsv, and the combined tables of peptides and ions
    Export(
        "FragPipe",
        signs=("Protein ID", "Protein Probability|Peptide Sequence|Indistinguishable Proteins"),
        names=("Modified Sequence", "Peptide Sequence", "Protein ID"),
        values=tuple(
            f"(.+?) {kind} Intensity"
            for kind in ("MaxLFQ", "Razor", "", "MaxLFQ Total", "Total", "MaxLFQ Unique", "Unique")
        ),
        counts=tuple(f"(.+?) {kind} Spectral Count" for kind in ("", "Razor", "Total", "Unique")),
        not_values="(Combined|Summarized) .*(Count|Peptides)",
        describes="Gene( Names)?|Protein( ID)?|Entry Name|(Protein )?Description|Charge",
        not_detected="zero",
    ),
    Export(
        "FragPipe TMT",
        signs=("Index", "ReferenceIntensity"),
        names=("Index",),
        after="ReferenceIntensity",
    ),
    # report.tsv and report.parquet: each precursor's row repeats its protein group's quantity
    Export(
        "DIA-NN",
        signs=("Run", "Protein Group", "PG MaxLFQ"),
        features_in="long",
        samples=("Run",),
        keys=("Protein Group",),
        values=("PG MaxLFQ",),
        describes="Genes|Protein Names|First Protein Description",
        not_detected="zero",
    ),
    # the matrices of protein groups, precursors and genes
    Export(
        "DIA-NN",
        signs=("Genes", "Protein Group|N Proteotypic Sequences"),
        names=("Precursor Id", "Protein Group", "Genes"),
        values=(r"(?:.*[/\\])?(.+?)\.(?:raw|d|wiff|mzml|dia)(?:\.dia)?",),
        not_values="Protein (Group|Ids|Names)|Genes|First Protein Description|Proteotypic"
        "|N (Proteotypic )?Sequences|(Stripped|Modified) Sequence|Precursor (Charge|Id)",
        not_detected="zero",
    ),
    Export(
        "Olink",
        signs=("Sample ID", "Olink ID", "Assay", "NPX|Quantified value"),
        features_in="long",
        samples=("Sample ID",),
        keys=("Olink ID",),
        names=("Assay",),
        values=("NPX", "Quantified value"),
        excluded=(("Assay Type", ".*ctrl"), ("Assay", _OLINK_CONTROLS)),
    ),
    Export(
        "Olink",
        corner="Assay",
        also="Olink ID",
        features_in="columns",
        names=("Assay",),
        marked_by=("Olink ID", r"OID\d+.*"),
        not_values=_OLINK_CONTROLS,
        about_rows="Panel|Uniprot ID|Olink ID|Unit|(Plate|Max)? LOD|[LU]LOQ|Missing Data freq "
        "|Normalization|Assay warning|Lowest quantifiable level",
    ),
    # .adat
    Export(
        "SomaScan",
        signs=("Plate Id", "Sample Id"),
        also="Seq Id",
        features_in="columns",
        names=("Sample Id",),
        column_names="Seq Id",
    ),
    # the same, as SomaDataIO writes it to a table
    Export(
        "SomaScan",
        signs=("Sample Id", r"seq\.\d+\.\d+"),
        features_in="columns",
        names=("Sample Id",),
        values=(r"seq\.\d+\.\d+",),
    ),
    # the alignment result; each class's average and deviation follow the samples
    Export(
        "MS-DIAL",
        signs=("Alignment ID", "Average Rt min |Average Mz"),
        names=("Alignment ID",),
        after="MS MS spectrum|EI spectrum",
        marked_by=("File type", "Sample|QC|Blank|Standard"),
        describes="Metabolite name|Average (Rt min |Mz|RI)|Quant mass|Adduct.*|Formula|Ontology"
        "|INCHIKEY",
    ),
    Export(
        "MZmine",
        signs=("row m z", "row ID|row retention time"),
        names=("row ID", "row m z"),
        values=("(.+?) Peak area", "(.+?) Peak height"),
        describes="row (m z|retention time|identity.*|ion mobility|CCS)|best ion",
        not_detected="blank",
    ),
    # the full feature list of version 3 and later
    Export(
        "MZmine",
        signs=("id", "mz", "rt", "datafile .+"),
        names=("id",),
        values=("datafile (.+?) area", "datafile (.+?) height"),
        describes="mz|rt|ion mobility|.*(compound name|mol formula|adduct)",
        not_detected="blank",
    ),
    Export(
        "Metabolon",
        corner="PARENT SAMPLE NAME",
        features_in="columns",
        names=("PARENT SAMPLE NAME",),
        not_detected="blank",
        worksheets=("Batch normalized Data", "Peak Area Data", "Batch norm Imputed Data"),
        sample_worksheet="Sample Meta Data",
    ),
    # the older workbook, with the samples' descriptions above their columns
    Export(
        "Metabolon",
        signs=("BIOCHEMICAL( NAME)?", "COMP ID|SUPER PATHWAY|PATHWAY SORT ORDER"),
        names=("BIOCHEMICAL( NAME)?",),
        column_names="SAMPLE NAME|CLIENT IDENTIFIER|(PARENT )?SAMPLE ID",
        not_values="PATHWAY SORT ORDER|(SUPER|SUB) PATHWAY|(COMP|CHEM|CHEMICAL|LIB) ID|PLATFORM|RI"
        "|MASS|CAS|PUBCHEM|CHEMSPIDER|KEGG|.*HMDB.*",
        not_detected="blank",
        worksheets=("OrigScale", "ScaledImpData"),
    ),
    # .shared and .relabund
    Export(
        "mothur",
        signs=("label", "Group", "num(Otus|ASVs|Phylos)"),
        features_in="columns",
        names=("Group",),
        not_values="label|Group|num(Otus|ASVs|Phylos)",
        first_of="label",
    ),
    # level-N.csv from a bar plot of taxa: the sample metadata follows the taxa
    Export(
        "QIIME 2",
        corner="index",
        signs=(r"([dk]|D_0)__.*|(Bacteria|Archaea|Unassigned);.*",),
        features_in="columns",
        names=("index",),
        values=(".*(?:__|;).*|Un(?:assigned|classified|named).*|Other",),
    ),
    # what `biom convert --to-tsv` writes, for QIIME 1 and 2
    Export("OTU table", corner="# OTU ID|# Feature ID|#NAME"),
    Export("MetaPhlAn", corner="#?clade name", not_values="NCBI tax id|clade taxid"),
    Export(
        "featureCounts",
        signs=("Geneid", "Chr", "Start", "End", "Strand", "Length"),
        names=("Geneid",),
        not_values="Geneid|Chr|Start|End|Strand|Length",
    ),
    Export("GEO table", corner="ID_REF"),
    Export(
        "LEfSe",
        corner="(subject_|sample_)?id",
        also="class|label|body site|oxygen availability",
        is_certain=False,
        label="class|label|oxygen availability|body site",
    ),
)  # fmt: skip

LABEL_FILES = (LabelFile("SIAMCAT", opening="#BINARY:", meaning=r"([-+]?\d+)=([^;]+)"),)

# Counts of unassigned reads, which htseq-count and STAR write among the genes. They are known by
# name alone, since they stay in tables that users merge from those files.
_HTSEQ = ("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
_STAR = ("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous")
UNASSIGNED_READS = frozenset(
    [*_STAR, *(start + name for start in ("", "__", "X__") for name in _HTSEQ)]  # R adds the X
)
