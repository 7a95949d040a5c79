import re

import tensorflow as tf

LEAF = "leaf"


class Tree:
    def __init__(self, kind, number=0):
        self.kind, self.number, self.children = kind, number, []

    def child(self, index):
        return self.children[index]


def parse(text):
    if re.fullmatch(r"\d+", text):
        return Tree(LEAF, int(text))
    left, kind, right = re.split("([+*])", text, maxsplit=1)
    tree = Tree(kind)
    tree.children.append(parse(left))
    tree.children.append(parse(right))
    return tree


def tensor_of(tree, x):
    if tree.kind == LEAF:
        tree.tensor = x + tree.number
    else:
        left, right = tensor_of(tree.child(0), x), tensor_of(tree.child(1), x)
        tree.tensor = left + right if tree.kind == "+" else left * right
    return tree.tensor


x = tf.placeholder(tf.float32, [])
trees = [parse(text) for text in "1+2*3*4+5 6".split()]
total = 0
for tree in trees:
    tensor_of(tree, x)
    total += tree.tensor
with tf.Session() as sess:
    print(sess.run(total, {x: 1.0}), sess.run(total, {x: 2.0}))
