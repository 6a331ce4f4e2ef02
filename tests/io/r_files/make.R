# Writes the files in this folder, so that the tests need no R: Rscript make.R
suppressMessages({library(Matrix); library(SummarizedExperiment); library(Biobase)})

genes <- c("TP53", "MYC", "EGFR")
m <- matrix(c(1.5, 0, 3, 0, 5, 6, 7, 0, 0, 10, 11, 0), 3, dimnames = list(genes, paste0("s", 1:4)))
state <- factor(c("ill", "ill", "well", "well"), c("well", "ill"))
design <- data.frame(state, donor = c("a", "b", "a", "b"), row.names = colnames(m))
symbol <- c("p53", "myc", NA)

frame <- data.frame(state, t(m))
saveRDS(frame, "frame.rds")
saveRDS(frame, "frame_version2.rds", version = 2, compress = "xz")
saveRDS(frame, "frame_ascii.rds", ascii = TRUE)
saveRDS(data.frame(gene = genes, m, row.names = NULL), "frame_genes_in_rows.rds")
saveRDS(data.frame(state, NIR = I(t(m))), "frame_with_matrix.rds")
saveRDS(data.frame(
  id = as.character(101:104),
  state = iconv(c("blessé", "blessé", "sain", NA), "UTF-8", "latin1"),
  level = c(0.5, NA, 1.5, 2.5),
  count = c(3L, 9L, NA, 2L),
  falling = 8:5,
  flag = c(TRUE, NA, FALSE, TRUE),
  sorted = sort(c(9.5, 3, 1, 20)),
  day = as.Date("2020-01-30") + 0:3
), "frame_types.rds")

saveRDS(m, "matrix.rds")
saveRDS(t(frame), "matrix_of_text.rds")
saveRDS(Matrix(m, sparse = TRUE), "matrix_sparse.rds")
saveRDS(cbind(t(m), state = c(1, 1, 2, 2)), "matrix_with_label.rds")
saveRDS(design[4:1, ], "design.rds")
saveRDS(list(x = unname(m), y = state), "list.rds")
saveRDS(list(train = m, test = 2 * m, design = design), "two_matrices.rds")
saveRDS(list(counts = m, design = `rownames<-`(design, paste0("other", 1:4))), "mismatched.rds")
saveRDS(function(x) x, "function.rds")

counts <- m
pheno <- design[4:1, ]
about <- data.frame(gene = rev(genes), symbol = rev(symbol))
bytes <- as.raw(1:3)
compiled <- compiler::cmpfun(function(x, ...) for (i in x) x[i] <- (function(y = 1) y + i)(x[i]))
environment(compiled) <- .BaseNamespaceEnv
delayedAssign("promised", stop("never evaluated"))
others <- vapply(1:600, function(i) { assign(paste0("v", i), 0, globalenv()); paste0("v", i) }, "")
save(bytes, compiled, promised, counts, pheno, about, list = others, file = "session.RData",
     compress = "bzip2", eval.promises = FALSE)

se <- SummarizedExperiment(list(counts = m, doubled = 2 * m), DataFrame(symbol), colData = design)
saveRDS(se, "experiment.rds")
ranges <- GRanges("chr1", IRanges(c(10, 20, 30), width = 5, names = genes), symbol = symbol)
ranged <- SummarizedExperiment(Matrix(unname(m), sparse = TRUE), rowRanges = ranges, colData = design)
ranged$state <- Rle(state)
save(ranged, file = "ranged.rda")
# Before Bioconductor 3.10, the assays were a field of a reference object.
fields <- list2env(list(`.->data` = SimpleList(counts = m)), parent = emptyenv())
attr(se, "assays") <- structure(getClass("S4")@prototype, .xData = fields)
saveRDS(se, "experiment_old.rds")
features <- AnnotatedDataFrame(data.frame(symbol, row.names = genes))
saveRDS(ExpressionSet(m, AnnotatedDataFrame(design), features), "expression_set.rds")
