# jobs/paper.toml with its resolution and architectures, and hardly any examples or epochs. It shows only that it runs.
#
#     sed -E -f benchmarks/paper-small.sed jobs/paper.toml > paper-small.toml

s/\b(network_[a-z]+|mapper_validation|test) = [0-9]+/\1 = 12/g
s/^(mapper_train) = [0-9]+/\1 = 32/
s/^(train|validation) = [0-9]+/\1 = 8/
s/epochs = [0-9]+/epochs = 1/
s/^trials = 5/trials = 1/
s/^render_samples = .*/&\nrendered_without = 1/
s/^layers = .*/&\nfew_labels = false\nmappers = { epochs = 1, search_epochs = 1 }/
