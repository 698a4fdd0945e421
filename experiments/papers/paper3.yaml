title: AlexNet and DenseNet-121-based Hybrid CNN Architecture for Skin Cancer Prediction from Dermoscopic Images
images: 2000
classes: 3
repeats: 5

grid:
  - AlexNet branch: fusion.members=[alexnet]
    DenseNet-121 branch: fusion.members=[densenet121.tv_in1k] fusion.optimizers=[]
    hybrid: ""
strict: split=grouped split.val=0.15 split.test=0.15 split.seed=0 split.within=train
scales:
  small:
    overrides: image_size=64 trainer.max_epochs=4 trainer.precision=auto
    repeats: 2
    stand_ins:
      AlexNet branch: fusion.members=[resnet18.tv_in1k]
      hybrid: fusion.members=[resnet18.tv_in1k,densenet121.tv_in1k]
  smoke:
    overrides: data=demo data.images=60 data.limit=60 backbone.pretrained=false image_size=64 trainer.max_epochs=1
    repeats: 2

metrics: [accuracy, ppv, sensitivity, f1]
published:
  AlexNet branch: {accuracy: 0.8192}
  DenseNet-121 branch: {accuracy: 0.8626}
  hybrid: {accuracy: 0.9065}
claims:
  The hybrid beats its branches: {better: [hybrid], than: [AlexNet branch, DenseNet-121 branch]}
figures: [roc, confusion, samples]

assumed:
  - The data is ISIC 2017's training set, balanced by sampling in training only.
  - The split is 80/20 by image with no validation part, so the last epoch is scored.
  - Images are 224 by 224, without augmentation.
  - The branches are joined by concatenation, and the layer of 512 has a ReLU.
  - The learning rate is a constant 1e-4, because the stated rate of 1 cannot train. RMSProp's decay is 0.9.
  - Training lasts 30 epochs, where the paper gives 10 to 90.
  - Precision, recall and F1 are macro averages.
remarks:
  - The accuracies are not comparable. The paper's class counts suggest that it oversampled before splitting, so its commonest class is 0.38 of the images, and ours is 0.69.
  - The paper calls its three figures precision in the results and accuracy in the abstract.
