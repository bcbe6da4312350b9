#!/bin/sh
# A repository's life, with threads, hooks and helper processes. The hashes depend on every byte.
set -e
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.org GIT_AUTHOR_DATE='1000000000 +0000'
export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.org GIT_COMMITTER_DATE='1000000000 +0000'

git init --quiet --initial-branch=main origin
cd origin
for step in 1 2 3 4 5; do
    seq "$step" "$step" 100000 >numbers
    cp numbers "copy$step"
    git add .
    git commit --quiet --message "step $step"
done
git -c pack.threads=4 gc --quiet --aggressive
git clone --quiet --no-local . ../clone
cd ../clone
git fsck --strict
git grep --threads=4 --count 777
git log --stat --find-copies
git bisect start HEAD HEAD~4
git bisect run test ! -e copy3
