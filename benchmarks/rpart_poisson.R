# rpart's Poisson tree, pruned at its least cross-validated error. Prints each test row's rate.
# The table has the features, y, exposure and fold, which is negative for test rows.
library(rpart)
table <- read.csv(commandArgs(trailingOnly = TRUE)[1], stringsAsFactors = TRUE)
train <- table[table$fold >= 0, ]
features <- setdiff(names(table), c("y", "exposure", "fold"))
formula <- reformulate(features, "cbind(exposure, y)")
tree <- rpart(formula, train, method = "poisson", cp = 1e-4, xval = train$fold + 1)
tree <- prune(tree, tree$cptable[which.min(tree$cptable[, "xerror"]), "CP"] * (1 + 1e-9))
writeLines(format(predict(tree, table[table$fold < 0, ]), digits = 17))
