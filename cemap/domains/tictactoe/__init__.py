"""Tic-tac-toe from pixels: the game, its pictures, and the concepts of `ontologies/tictactoe.owl`."""
