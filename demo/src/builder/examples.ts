import { type Design, newStep } from './design.js';

export const EXAMPLES = {
  ReLU: {
    reading: 'features',
    values: '-2 -1 0 1 2',
    steps: [newStep('Activation', { name: 'Activation:ReLu' })],
  },
  'Edge finder': {
    reading: 'picture',
    values: '0 0 0 0 0 0\n0 1 1 1 0 0\n0 1 1 1 0 0\n0 1 1 1 0 0\n0 0 0 0 0 0\n0 0 0 0 0 0',
    steps: [
      newStep('Convolution', { name: 'sobel' }),
      newStep('ElementwiseUnary', { name: 'strength' }),
      newStep('Pooling', { name: 'shrink' }),
    ],
  },
  XOR: {
    reading: 'features',
    values: '0 0\n0 1\n1 0\n1 1',
    steps: [
      newStep('FullyConnected', { name: 'hidden', numbers: '1 -1\n-1 1' }),
      newStep('Activation', { name: 'relu' }),
      newStep('FullyConnected', { name: 'either', numbers: '1 1' }),
    ],
  },
} satisfies Record<string, Design>;
