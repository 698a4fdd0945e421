title: Dermoscopic Image Classification Method Using an Ensemble of Fine-Tuned Convolutional Neural Networks
images: 1279
classes: 2

members: [Xception, ResNet-50, VGG-16]
grid:
  - majority vote: fusion.method=vote fusion.weights=null
    mean: fusion.method=mean fusion.weights=null
    weights 0.4/0.3/0.3: fusion.weights=[0.4,0.3,0.3]
    weights 0.3/0.4/0.3: fusion.weights=[0.3,0.4,0.3]
    weights 0.3/0.5/0.2: ""
    weights searched on validation: fusion.method=search fusion.weights=null
strict: split=grouped split.val=0.15 split.test=0.15 split.seed=0
scales:
  small:
    overrides: >-
      fusion.members=[densenet121.tv_in1k,resnet50.tv_in1k,resnet18.tv_in1k] image_size=96 trainer.max_epochs=10
      trainer.precision=auto
  smoke:
    overrides: >-
      data=demo data.images=60 data.limit=60 backbone.pretrained=false image_size=48 trainer.max_epochs=2
      fusion.frozen_share=0.5

metrics: [accuracy, ppv, sensitivity, f1]
published:
  Xception: {accuracy: 0.8056, ppv_macro: 0.8338, sensitivity_macro: 0.8215, f1_macro: 0.8276}
  ResNet-50: {accuracy: 0.8389, ppv_macro: 0.8475, sensitivity_macro: 0.8186, f1_macro: 0.8328}
  VGG-16: {accuracy: 0.7944, ppv_macro: 0.8155, sensitivity_macro: 0.8011, f1_macro: 0.8082}
  majority vote: {accuracy: 0.8457}
  mean: {accuracy: 0.8565}
  weights 0.4/0.3/0.3: {accuracy: 0.8478}
  weights 0.3/0.4/0.3: {accuracy: 0.8530}
  weights 0.3/0.5/0.2: {accuracy: 0.8691, ppv_macro: 0.8567, sensitivity_macro: 0.8403, f1_macro: 0.8484}
claims:
  The ensemble beats its members:
    better: [weights 0.3/0.5/0.2, weights searched on validation]
    than: [Xception, ResNet-50, VGG-16]
figures: [curves, confusion]

assumed:
  - Shades of Gray uses the power 6.
  - The head is pooling, a dense layer of 8 with ReLU, dropout of 0.5 and the output, with an L2 penalty of 1e-4.
  - Of the 50 epochs, the first 10 train the head alone.
  - The rate falls to 0.3 of itself after three epochs without a lower validation loss.
  - The focal loss has gamma 2 and alpha 3.
  - Precision, recall and F1 are macro averages.
remarks:
  - The paper compares its weights on the test set. We score those same weights, and search our own on validation only.
  - No published accuracy is a whole count out of the 379 test images. The members' are whole counts out of 180, so they look like validation scores.
