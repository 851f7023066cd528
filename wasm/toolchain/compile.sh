#!/bin/sh
# Compiles through ccache. A precompiled header holds absolute paths into its own checkout, so it is never shared:
# its list of headers stands for it in the cache keys of the files that use it.
for argument; do
  case $argument in
    *cmake_pch.hxx.cxx)
      cp "${argument%.cxx}" "${argument%.cxx}.pch.sum"
      exec "$@"
      ;;
  esac
done
exec ccache "$@"
