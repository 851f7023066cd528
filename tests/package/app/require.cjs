const { load } = require('weftnn');
const { runFaceModel } = require('./face-case.js');

runFaceModel(load, process.argv[2]).then((outcome) => console.log(JSON.stringify(outcome)));
