import { serve } from '../../shared/workers.js';
import { Examiner } from './examiner.js';

serve(new Examiner());
