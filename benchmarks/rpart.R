# rpart at its best, on the rows and folds in a CSV: Rscript rpart.R MODE FILE TASK
# Columns: y, fold (a number, or -1 for test rows), then features. Text columns are factors.
library(rpart)
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2], stringsAsFactors = TRUE, na.strings = "")
regression <- arguments[3] == "regression"
if (!regression) table$y <- factor(table$y)
fold <- table$fold
table$fold <- NULL

# With cp = 0, the whole path of a regression tree takes rpart quadratic time.
grow <- function(rows, ...) {
  rpart(y ~ ., table[rows, ], method = if (regression) "anova" else "class", y = FALSE,
        control = rpart.control(cp = if (regression) 1e-5 else 0, minsplit = 2, minbucket = 1,
                                maxcompete = 0, xval = as.integer(factor(fold[rows])), ...))
}

pick <- function(tree, errors) {
  path <- tree$cptable
  best <- which.min(path[, "xerror"])
  step <- which(path[, "xerror"] <= path[best, "xerror"] + errors * path[best, "xstd"])[1]
  prune(tree, cp = path[step, "CP"] * (1 + 1e-9))
}

# Prints the seconds that nested tuning takes: five outer folds and the final selection.
speed <- function() {
  tune <- function(outer) {
    tree <- pick(grow(fold >= 0 & fold != outer, maxsurrogate = 0), 0)
    nrow(as.matrix(predict(tree, table[fold == outer, ])))
  }
  seconds <- system.time(done <- parallel::mclapply(-1:max(fold), tune, mc.cores = 2, mc.preschedule = FALSE))
  stopifnot(all(sapply(done, is.numeric)))
  cat(seconds[["elapsed"]], "\n")
}

# Prints error, leaves and log loss on the test rows, for the best and the 1-SE choice.
quality <- function() {
  whole <- grow(fold >= 0)
  test <- table[fold < 0, ]
  for (errors in 0:1) {
    tree <- pick(whole, errors)
    predicted <- predict(tree, test)
    leaves <- sum(tree$frame$var == "<leaf>")
    if (regression) {
      cat(mean((predicted - test$y)^2) / mean((test$y - mean(test$y))^2), leaves, "nan\n")
    } else {
      truth <- pmax(predicted[cbind(seq_len(nrow(test)), as.integer(test$y))], .Machine$double.eps)
      cat(mean(predict(tree, test, type = "class") != test$y), leaves, -mean(log(truth)), "\n")
    }
  }
}

get(arguments[1])()
