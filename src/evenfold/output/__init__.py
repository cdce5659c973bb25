"""How are parts written, and swapped in?"""
