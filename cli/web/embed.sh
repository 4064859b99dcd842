#!/bin/sh
# usage: embed.sh PAGE STYLE SCRIPT...
# Prints the page as the rows of a C array, a line each. The style and the scripts take the place of
# @STYLE@ and @SCRIPT@, and their hashes go into its Content-Security-Policy.
set -eu

page=$1 style=$2
shift 2

# An element's text begins with the line break after its tag.
hash_of() {
    hex=$({ echo && cat "$@"; } | sha256sum | cut -d ' ' -f 1)
    env printf "$(echo "$hex" | sed 's/../\\x&/g')" | base64
}

while IFS= read -r line; do
    case $line in
    @STYLE@) cat "$style" ;;
    @SCRIPT@) cat "$@" ;;
    *) printf '%s\n' "$line" ;;
    esac
done <"$page" |
    sed -e "s|@STYLE_HASH@|$(hash_of "$style")|" -e "s|@SCRIPT_HASH@|$(hash_of "$@")|" \
        -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n",/'
