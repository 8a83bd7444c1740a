"""Compile ordinary scalar code, written for one sample, to run on whole batches.

tracing     run the function once on symbols, and list its gates
lifting     find the dot gates that share their inputs: those are a matrix product
lowering    write out the forward and backward passes, from the table of operations
tape        fuse that arithmetic into instructions, and give each a place in memory
kernels     machine code for each kind of instruction
program     run a tape on rows of data
plan        choose the program for a call, and make its result a gate
compiled    what users call; `watching` tells it when to trace again
"""

from .compiled import Compiled, compile

__all__ = ["Compiled", "compile"]
